#!/usr/bin/env python3
"""`graphbench aggregate`, under any Python."""

from _launch import launch

launch("aggregate")
