"""The package version. The build reads it from here, so an uninstalled checkout has it too."""

VERSION = "0.1.0"
