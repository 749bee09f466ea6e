#pragma once

#include "base/error.h"

int task_check_name(const char *name, struct error *err);
