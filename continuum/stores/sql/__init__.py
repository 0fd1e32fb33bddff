"""One SQL store over two small drivers."""
