// The types that kernels compute in. Each element type has a domain that holds it exactly.
#pragma once

#include "kernels/operand.h"

// Macros, so that the preprocessor can select by them.
#define DOMAIN_FLOAT 0
#define DOMAIN_INT32 1
#define DOMAIN_DOUBLE 2
#define DOMAIN_INT64 3
#define DOMAIN_UINT64 4

// One bit for each domain that a static kernel meets.
#ifndef KERNEL_DOMAINS
#define KERNEL_DOMAINS 0x1f
#endif
#define DOMAIN_USED(kind) ((KERNEL_DOMAINS >> (kind)) & 1)
#define DOMAIN_IS(domain, kind) (DOMAIN_USED(kind) && (domain) == (kind))
#define WIDE_DOMAINS_USED (KERNEL_DOMAINS >> DOMAIN_DOUBLE)
#define DOMAIN_IS_WIDE(domain) (WIDE_DOMAINS_USED && (domain) >= DOMAIN_DOUBLE)

KERNEL_INLINE int64_t domain_of(int64_t element) {
    if (ELEMENT_IS(element, ELEMENT_FLOAT) || ELEMENT_IS(element, ELEMENT_FLOAT16) ||
        ELEMENT_IS(element, ELEMENT_BFLOAT16))
        return DOMAIN_FLOAT;
    if (ELEMENT_IS(element, ELEMENT_DOUBLE))
        return DOMAIN_DOUBLE;
    if (ELEMENT_IS(element, ELEMENT_INT64) || ELEMENT_IS(element, ELEMENT_UINT32))
        return DOMAIN_INT64;
    return ELEMENT_IS(element, ELEMENT_UINT64) ? DOMAIN_UINT64 : DOMAIN_INT32;
}
