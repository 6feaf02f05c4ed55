"""The web server: the Dash app, its guards, its downloads and the process that serves them."""
