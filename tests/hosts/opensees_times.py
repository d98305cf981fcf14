"""For gains.py: the seconds on the processor for one linear step of a steel bar, by Gusset and by OpenSees's default."""

import itertools
import time

import gusset.opensees
import openseespy.opensees as ops

ACROSS, ALONG = 14, 52


def node(i, j, k):
    return 1 + i + ACROSS * (j + ACROSS * k)


def step(*system):
    """The time includes the elements and their assembly, which OpenSees does not let be timed apart."""
    ops.wipe()
    ops.model("basic", "-ndm", 3, "-ndf", 3)
    ops.nDMaterial("ElasticIsotropic", 1, 210e3, 0.3)
    for k, j, i in itertools.product(range(ALONG), range(ACROSS), range(ACROSS)):
        ops.node(node(i, j, k), float(i), float(j), float(k))
        if k == 0:
            ops.fix(node(i, j, k), 1, 1, 1)
        if min(i, j, k) > 0:
            face = [(i - 1, j - 1), (i, j - 1), (i, j), (i - 1, j)]
            ops.element("stdBrick", node(i, j, k), *(node(*corner, z) for z in (k - 1, k) for corner in face), 1)
    tip = node(0, 0, ALONG - 1)
    ops.timeSeries("Linear", 1)
    ops.pattern("Plain", 1, 1)
    ops.load(tip, 1.0, 0.0, 0.0)
    ops.system(*system)
    ops.numberer("RCM")
    ops.constraints("Plain")
    ops.algorithm("Linear")
    ops.integrator("LoadControl", 1.0)
    ops.analysis("Static")
    start = time.process_time()
    assert ops.analyze(1) == 0
    return time.process_time() - start, ops.nodeDisp(tip, 1)


if __name__ == "__main__":
    own, moved = step("PythonSparse", {"solver": gusset.opensees.Solver()})
    theirs, expected = step("ProfileSPD")
    assert abs(moved / expected - 1) < 1e-8
    print(own, theirs)
