"""The files that other tools write: chat exports, and the memories of other stores."""
