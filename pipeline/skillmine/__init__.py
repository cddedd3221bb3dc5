"""Mine agent logs for the requests that keep coming back, and turn them into skills."""
