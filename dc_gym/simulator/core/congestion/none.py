"""No congestion control: a RoCE connection keeps to its link's rate, and only PFC holds it back."""
