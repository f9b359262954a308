from .plumbing import Database as Database
