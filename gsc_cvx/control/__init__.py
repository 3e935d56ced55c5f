"""What every solver runs under: the settings, the limits and the reasons for stopping."""
