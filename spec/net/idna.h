/* Names that are not ASCII. libidn2 is slow to load, so it sits in a helper program that only they start. */
#pragma once

#include "base/err.h"
#include "spec/net/hostname.h"

/* TYPED, in UTF-8, as the xn-- name that clients look up. */
int idna_parse(const char *typed, struct hostname *name, struct err *err);
