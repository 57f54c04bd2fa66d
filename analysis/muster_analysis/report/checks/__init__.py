"""The tests that a checklist's rows make on the data. None of them draws or writes anything.

A check yields what is wrong, unknown or not applicable. If it yields nothing, it is met.
"""
