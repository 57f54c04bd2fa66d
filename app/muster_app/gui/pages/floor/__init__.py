"""The Floor page, from which the study is hosted for its posts."""
