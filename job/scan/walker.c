#include "job/scan/walker.h"

#include "io/saved/files.h"
#include "sketches/base/random.h"

#include <stdlib.h>
#include <xxhash.h>

static void close_readers(sf_walker *walker) {
    for (size_t i = 0; walker->strands && i < walker->task->field_count; i++)
        if (walker->strands[i].reader)
            sf_reader_close(walker->strands[i].reader);
    free(walker->strands);
    walker->strands = NULL;
}

void sf_walker_close(sf_walker *walker) {
    close_readers(walker);
    if (walker->source) {
        walker->bytes_read += sf_source_bytes_read(walker->source);
        sf_source_close(walker->source);
    }
    walker->source = NULL;
    walker->task = NULL;
    sf_buffer_free(&walker->tuples);
}

static sf_status blame_file(sf_walker *walker, sf_status status) {
    walker->file_failed = status != SF_OK;
    return status;
}

/* The plan holds for the file as it was inspected. */
static sf_status open_file(sf_walker *walker, size_t file, sf_error *error) {
    const char *path = walker->plan->paths.items[file];
    const sf_file_stamp *then = &walker->plan->files->items[file].stamp;
    sf_file_stamp now;
    SF_TRY(sf_source_open(path, &walker->plan->request->source, &walker->source, error));
    SF_TRY(sf_file_stamp_of(path, &now, error));
    free(now.path);
    if (now.size != then->size || now.modified != then->modified)
        return sf_fail(error, "it changed while the job was running; scan it once it has been written");
    return SF_OK;
}

static sf_status open_task(sf_walker *walker, const sf_task *task, sf_error *error) {
    const sf_request *request = walker->plan->request;
    close_readers(walker);
    if (!walker->task || walker->task->file != task->file) {
        sf_walker_close(walker);
        SF_TRY(blame_file(walker, open_file(walker, task->file, error)));
    }
    walker->task = task;
    walker->strands = calloc(task->field_count, sizeof *walker->strands);
    if (!walker->strands)
        return sf_out_of_memory(error);
    for (size_t i = 0; i < task->field_count; i++) {
        const sf_task_field *field = &task->fields[i];
        sf_strand *strand = &walker->strands[i];
        SF_TRY(blame_file(walker, sf_reader_open(walker->source, field->selector, task->walk, &strand->reader, error)));
        if (walker->needs_only_hashes)
            sf_reader_skip_texts(strand->reader);
        if (i < request->where.count)
            SF_TRY(sf_test_prepare(&walker->plan->conditions[i], field->type, field->is_float32, request->source.isa,
                                   &strand->test, error));
    }
    return SF_OK;
}

static sf_status next_block(sf_walker *walker, sf_strand *strand, sf_error *error) {
    strand->used = 0;
    return blame_file(walker, sf_reader_next(strand->reader, &strand->block, error));
}

static sf_status read_tally(sf_walker *walker, const sf_feed *feed, sf_error *error) {
    sf_strand *strand = &walker->strands[feed->first_field];
    for (const sf_vector *block = &strand->block;;) {
        SF_TRY(next_block(walker, strand, error));
        if (!block->rows)
            return SF_OK;
        sf_rows rows = {
            .column = feed->column,
            .file = walker->task->file,
            .values = {block->type, block->count, block->values, block->repeats, walker->origin},
            .rows = block->rows,
            .dropped = block->dropped,
            .padded = block->padded,
            .upcoming = block->upcoming,
        };
        SF_TRY(sf_within(walker->sink.visit(walker->sink.context, &rows, error), error, "%s",
                         walker->task->fields[feed->first_field].selector));
    }
}

static void cut_slice(sf_strand *strand, size_t count) {
    const sf_vector *block = &strand->block;
    const char *values = (const char *)block->values + strand->used * sf_type_size(block->type);
    strand->slice = (sf_vector){block->type,
                                count,
                                count,
                                values,
                                block->missing ? block->missing + strand->used : NULL,
                                .upcoming = block->upcoming};
    strand->used += count;
    if (strand->used < block->count && sf_type_is_number(block->type))
        strand->slice.upcoming = (sf_upcoming){values + count * sizeof(sf_bits), sizeof(sf_bits)};
}

/* Cuts the next `*count` rows from every strand: as many as all have at hand, and 0 at the end. */
static sf_status cut_slices(sf_walker *walker, size_t *count, sf_error *error) {
    sf_strand *end = walker->strands + walker->task->field_count;
    size_t most = 0;
    *count = SF_BATCH_ROWS;
    for (sf_strand *strand = walker->strands; strand < end; strand++) {
        if (strand->used == strand->block.count)
            SF_TRY(next_block(walker, strand, error));
        *count = sf_min(*count, strand->block.count - strand->used);
        most = sf_max(most, strand->block.count);
    }
    if (!*count && most)
        return blame_file(walker, sf_fail(error, "its columns do not have the lengths that they state"));
    for (sf_strand *strand = walker->strands; strand < end && *count; strand++)
        cut_slice(strand, *count);
    return SF_OK;
}

static sf_status read_in_step(sf_walker *walker, sf_error *error) {
    for (size_t count;;) {
        SF_TRY(cut_slices(walker, &count, error));
        if (!count)
            return SF_OK;
        SF_TRY(sf_walker_deliver_slices(walker, error));
    }
}

sf_status sf_walker_read(sf_walker *walker, const sf_task *task, uint64_t first, uint64_t end, sf_error *error) {
    walker->file_failed = false;
    if (task != walker->task)
        SF_TRY(open_task(walker, task, error));
    const char *path = walker->plan->files->items[task->file].stamp.path,
               *selector = task->fields[task->field_count - 1].selector;
    walker->origin = XXH3_64bits_withSeed(path, strlen(path), XXH3_64bits_withSeed(selector, strlen(selector), first));
    for (size_t i = 0; i < task->field_count; i++)
        sf_reader_seek(walker->strands[i].reader, first, end);
    if (task->walk != SF_WALK_TALLY)
        return read_in_step(walker, error);
    for (size_t i = 0; i < task->feed_count; i++)
        SF_TRY(read_tally(walker, &task->feeds[i], error));
    return SF_OK;
}
