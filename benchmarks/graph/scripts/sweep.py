#!/usr/bin/env python3
"""`graphbench sweep`, under any Python."""

from _launch import launch

launch("sweep")
