"""Documents in, Arrow tables out. It knows no path, cluster connection or database."""
