"""The faces of Continuum. They hold no rule of their own."""
