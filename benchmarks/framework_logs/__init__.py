"""Real logs of real frameworks, with known causes, to measure `dc-gym diagnose` on."""
