"""Make the data of the named workloads, for a Python that lacks the means to."""

import sys

from benchlib.joins import workload

for name in sys.argv[1:]:
    workload(name).data.database()
