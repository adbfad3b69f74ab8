"""`dc-gym control`: an agent on a real host. Nothing here may import a library but NumPy."""
