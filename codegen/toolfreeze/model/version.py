"""The version of toolfreeze."""

VERSION = "0.1.0"
