"""The command line. Commands import the package when they run, so that --help is instant."""
