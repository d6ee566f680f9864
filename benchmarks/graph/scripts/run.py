#!/usr/bin/env python3
"""`graphbench run`, under any Python."""

from _launch import launch

launch("run")
