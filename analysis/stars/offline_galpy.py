"""galpy, imported under the `.galpyrc` of this folder.

Under its own defaults, importing it writes to the home folder and asks the internet for updates.
It looks for other settings only in the working folder, as does a process that it starts.
"""

from contextlib import chdir
from pathlib import Path

with chdir(Path(__file__).parent):
    from galpy.actionAngle import actionAngleStaeckel
    from galpy.potential import MWPotential2014, evaluatePotentials
    from galpy.util import coords

__all__ = ["MWPotential2014", "actionAngleStaeckel", "coords", "evaluatePotentials"]
