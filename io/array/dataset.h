/* An array of elements in some format. A format fetches pieces of it; all else is shared between the formats. */
#ifndef SF_ARRAY_DATASET_H
#define SF_ARRAY_DATASET_H

#include "io/array/tiling.h"
#include "io/decode/rules.h"

/* Consecutive stored positions, in memory. */
typedef struct {
    uint64_t first, count;
    const uint8_t *bytes;
    bool repeated;  /* `bytes` is one element that stands for all */
    bool is_stored; /* the bytes are a file's own, so readers count those that they take, as in a flat dataset */
    /* For each element, or for all if they are repeated: 1 if it was never written. NULL if all were. */
    const uint8_t *unwritten;

    sf_buffer room, marks; /* for the format to fill; they are kept for the next piece */
    void *attached;        /* what else `bytes` needs, and how to be rid of it */
    void (*detach)(void *attached);

    size_t holders;
    uint64_t last_use;
} sf_piece;

/* What takes a look at all of a dataset's storage to find. */
typedef struct {
    char storage[256];
    uint64_t stored_bytes;
    double written_share;
} sf_survey;

typedef struct sf_dataset sf_dataset;
typedef struct sf_dataset_pick sf_dataset_pick;

typedef struct {
    /* Fills a piece that holds the position; the whole tile, unless the tiling is in order. */
    sf_status (*fetch)(sf_dataset *dataset, uint64_t position, sf_piece *piece, sf_error *error);
    /* May be NULL. Fails if the pieces handed out so far turn out to have been wrong. */
    sf_status (*confirm)(sf_dataset *dataset, sf_error *error);
    sf_status (*survey)(sf_dataset *dataset, sf_survey *survey, sf_error *error);
    /* Frees the format's own part, and the memory of the whole. */
    void (*close)(sf_dataset *dataset);
} sf_dataset_methods;

/* A format's own dataset starts with this. */
struct sf_dataset {
    const sf_dataset_methods *methods;
    uint64_t identity; /* the same by whatever name it is reached */
    sf_tiling tiling;
    size_t element_size;
    sf_fields fields;
    sf_conventions conventions;
    sf_dataset *categories, *mask; /* held, or NULL */
    bool sparse;                   /* see sparse.h */
    /* Set in a table whose fields lie in other datasets, and which has no elements of its own. */
    sf_status (*pick_field)(sf_dataset *table, size_t index, sf_dataset_pick *pick, sf_error *error);

    /* Elements lie one after another in a file. Any cut between them is then as good as another, and it is the reader
     * that counts the bytes it takes, where otherwise it is `fetch`. */
    bool flat;
    uint64_t *bytes_read;

    size_t holders, readers;
    sf_dataset **registered; /* an entry to clear when it closes, or NULL */
    sf_piece **pieces;
    size_t piece_count;
    uint64_t uses;
};

/* `size` is that of the format's own dataset. It comes zeroed and held once, or is NULL. */
void *sf_dataset_create(size_t size, const sf_dataset_methods *methods, uint64_t *bytes_read);
sf_dataset *sf_dataset_hold(sf_dataset *dataset);
void sf_dataset_release(sf_dataset *dataset);

/* Gives up `*piece`, unless it is NULL, for one that holds the position. */
sf_status sf_dataset_turn_to(sf_dataset *dataset, uint64_t position, sf_piece **piece, sf_error *error);
void sf_piece_release(sf_piece *piece);

/* Makes `bytes` the piece's own room for its elements, and returns that, or NULL. */
uint8_t *sf_piece_space(sf_piece *piece, size_t length);

/* Makes every element the one at `fill`, and unwritten. */
void sf_piece_leave_unwritten(sf_piece *piece, const uint8_t *fill);

/* Gives each element a mark, which starts as `unwritten`, and returns those, or NULL. */
uint8_t *sf_piece_marks(sf_piece *piece, bool unwritten);

/* Makes it the tile that a position lies in, with no bytes yet. */
void sf_piece_start_tile(sf_piece *piece, const sf_tiling *tiling, uint64_t position, sf_box *box);

#endif
