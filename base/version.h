#pragma once

/* Written by the Makefile; defines VERSION and COMMIT. */
#include "version.inc"

#define RUNNER "cordon-" VERSION "+" COMMIT
