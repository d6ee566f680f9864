from graphbench.harness.processes.scope import ShouldStop as ShouldStop
