"""The last stage: deciding which detections and closures are forwarded."""
