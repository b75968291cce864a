/* Instruction sets. A file in a kernels/ folder is compiled once for each, and each copy defines one table of
 * functions:
 *
 *   header   typedef struct { ... } sf_range_kernels;  SF_DECLARE_KERNELS(sf_range_kernels);
 *   source   SF_DEFINE_KERNELS(sf_range_kernels) = {.measure = measure};
 *   caller   SF_KERNELS(sf_range_kernels, isa)->measure(...)
 */
#ifndef SF_BASE_ISA_H
#define SF_BASE_ISA_H

typedef enum { SF_ISA_BASELINE, SF_ISA_AVX2, SF_ISA_AVX512, SF_ISA_COUNT } sf_isa;

/* The widest that this processor runs; it runs the narrower ones too. */
sf_isa sf_isa_best(void);
const char *sf_isa_name(sf_isa isa);

#define SF_DECLARE_KERNELS(table) extern const table table##_baseline, table##_avx2, table##_avx512

#define SF_JOIN_(a, b) a##_##b
#define SF_JOIN(a, b) SF_JOIN_(a, b)
#define SF_DEFINE_KERNELS(table) const table SF_JOIN(table, SF_KERNEL_ISA)

#ifdef __x86_64__
#define SF_KERNELS(table, isa) \
    ((isa) == SF_ISA_AVX512 ? &table##_avx512 : (isa) == SF_ISA_AVX2 ? &table##_avx2 : &table##_baseline)
#else
#define SF_KERNELS(table, isa) ((void)(isa), &table##_baseline)
#endif

#endif
