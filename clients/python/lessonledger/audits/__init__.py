"""Running an audit. The statistics are the service's: this side only decides what to run."""
