#!/usr/bin/env bash
# Runs a program, and fails if it misuses memory or leaks any.
exec valgrind --quiet --error-exitcode=1 --leak-check=full --child-silent-after-fork=yes "$@"
