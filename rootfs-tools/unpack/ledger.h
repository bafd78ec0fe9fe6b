/*
 * The books kept while a tar file is unpacked: the room that it may still take, and its frame. A frame is the
 * tar file with the layer's paths in place of their content. With it, save gives the very bytes that were
 * loaded, so the image keeps its id.
 */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/file.h"

#define LEDGER_MAX ((uint64_t)64 << 30)

struct ledger {
	uint64_t limit, spent;
	FILE *frame; /* or NULL */
};

/* The limit is LEDGER_MAX, or nine tenths of what is free where DISK lies. FRAME may be -1. */
int ledger_open(struct ledger *ledger, int disk, int frame, struct err *err);
int ledger_finish(struct ledger *ledger, struct err *err);

/* Before a file of SIZE bytes is written. LEDGER may be NULL. */
int ledger_charge(struct ledger *ledger, uint64_t size, struct err *err);

int ledger_note_bytes(struct ledger *ledger, struct bytes bytes, struct err *err);
int ledger_note_file(struct ledger *ledger, const char *path, uint64_t size, struct err *err);

/* Writes the tar file of FRAME and the folder LAYER to OUT. Only its digest tells whether it is right. */
int frame_replay(FILE *frame, int layer, int out, struct err *err);
