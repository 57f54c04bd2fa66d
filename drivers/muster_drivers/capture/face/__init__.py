"""Cameras."""

import os

# Windows otherwise takes up to minutes to open some webcams. OpenCV reads it on import.
os.environ.setdefault("OPENCV_VIDEOIO_MSMF_ENABLE_HW_TRANSFORMS", "0")
