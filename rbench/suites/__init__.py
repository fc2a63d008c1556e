"""Problems, methods and metrics of the built-in experiments. Each suite is also a NumPy library."""
