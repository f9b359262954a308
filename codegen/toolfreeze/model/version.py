"""The version of toolfreeze."""

VERSION = "0.2.0"
