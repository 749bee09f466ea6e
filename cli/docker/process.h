/* What `docker run` and `docker exec` share: variables, the starting folder and the streams. */
#pragma once

#include "cli/docker/flags.h"

/* A file of NAME=VALUE lines, each taken literally. */
flag_handler process_take_file;
flag_handler process_take_folder;

/* Adds the options for the streams and for --env. */
void process_finish(struct docker_request *request);
