/* The ways to name an image. */
#pragma once

#include "base/error.h"

enum reference_kind {
	REFERENCE_REGISTRY,
	REFERENCE_DIGEST, /* of an image in the store */
	REFERENCE_PATH,	  /* one of those below, or an archive of either kind */
	REFERENCE_FOLDER,
	REFERENCE_LAYOUT,
	REFERENCE_OCI_ARCHIVE,
	REFERENCE_DOCKER_ARCHIVE,
};

struct reference {
	enum reference_kind kind;
	const char *name;     /* one spelling for all that mean the same, and a reference itself */
	const char *location; /* the full name at the registry, or the path */
	const char *tag;      /* picks one image of a layout or an archive; or NULL */
	const char *stamp;    /* changes when a layout or an archive does; else "" */
};

/* Asks no file system. */
int reference_parse(const char *text, struct reference *reference, struct error *err);
/* For a name that an image is to be given. */
int reference_as_name(const char *text, const char **name, struct error *err);
/*
 * Resolves a path, stamps it, and tells a folder from a layout; REFERENCE_PATH then means an
 * archive. It gives the reference its lasting name even if it fails.
 */
int reference_locate(struct reference *reference, struct error *err);
