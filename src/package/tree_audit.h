// Whether the packages of an installed tree are sound, and the runtime's index leads to them.
#pragma once

#include "package/audit.h"
#include "package/inventory.h"

// How much was checked.
typedef struct {
    size_t keys, kernels, dumps;
} AuditTotals;

void audit_totals_add(AuditTotals *totals, const PackageContents *contents);
AuditTotals tree_audit(const Inventory *inventory, AuditFaults *faults);
