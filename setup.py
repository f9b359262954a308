"""Lists the packages, which pyproject.toml cannot find by itself across two folders."""

from setuptools import find_packages, setup

setup(packages=[*find_packages("codegen"), "toolfreeze.templates"])
