"""One module a route: layout and callbacks, no science."""
