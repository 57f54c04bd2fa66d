"""Merging the copies of a study that several stations have worked on."""
