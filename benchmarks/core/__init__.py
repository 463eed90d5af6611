"""The ledger, the gate and episodes, beside a bare route and a bare insert in the same run."""
