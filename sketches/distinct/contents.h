/* The contents of HLL and Theta sketches, in the terms of Apache DataSketches. Under Murmur3 they are that library's
 * own. What is set goes into a new, empty sketch, which then merges with any other of its algorithm. */
#ifndef SF_DISTINCT_CONTENTS_H
#define SF_DISTINCT_CONTENTS_H

#include "sketches/distinct/distinct.h"
#include "sketches/distinct/hash_set.h"

/* A coupon is a register's value above the low bits of its slot. */
enum { SF_COUPON_SLOT_BITS = 26 };

/* There are 2^4 to 2^27 registers. */
unsigned sf_hll_log_rows(const sf_sketch *hll);
/* Fills 2^log_rows registers, folding the sketch's own if it has more. It must not have fewer. */
sf_status sf_hll_get_registers(const sf_sketch *hll, unsigned log_rows, uint8_t *registers, sf_error *error);
/* While the sketch is exact, one coupon for each value, which the caller frees; two may be equal. Later, NULL. */
sf_status sf_hll_get_coupons(const sf_sketch *hll, uint32_t **coupons, size_t *count, sf_error *error);
/* Refuses a register above 63. Coupons are too short to stay exact: raise their registers instead. */
sf_status sf_hll_set_registers(sf_sketch *hll, unsigned log_rows, const uint8_t *registers, sf_error *error);

/* An entry is a hash without its lowest bit. This is the theta of a sketch that has dropped none. */
#define SF_THETA_EXACT (UINT64_MAX >> 1)

/* Every entry below theta. */
typedef struct {
    uint64_t theta;
    sf_hash_list entries;
} sf_theta_sample;

sf_status sf_theta_get_sample(sf_sketch *theta, sf_theta_sample *sample, sf_error *error);
/* The entries may come in any order, and the sketch grows to hold them all. Refuses repeats, entries that are not
 * below theta, and a theta that is 0 or too great. */
sf_status sf_theta_set_sample(sf_sketch *theta, const sf_theta_sample *sample, sf_error *error);

#endif
