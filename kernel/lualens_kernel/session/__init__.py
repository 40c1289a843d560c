"""Running cells: their output, input, results, failures and pictures, with no sockets."""
