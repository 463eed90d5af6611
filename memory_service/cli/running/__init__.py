"""The parts of `lessonledger run`."""
