# One manual: the start folder, all below it, and whatever its pages need in order to display.
#   harvest run configs/docs.yaml
url: https://docs.python.org/3/tutorial/
name: python-tutorial
projects: ../projects   # paths are relative to this file
