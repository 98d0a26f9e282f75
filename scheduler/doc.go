// Package scheduler runs a graph from its ready frontier. It knows no node kind,
// file or provider: kinds are handed in, and a [Store] makes changes durable.
//
// One goroutine owns all scheduling state. Each turn it takes in the results
// that have arrived, fills the free slots, commits everything that changed with
// one call to the store, and only then starts the attempts. So a node is
// recorded as running before its attempt starts, a result is recorded before
// its successors start, and the slower the disk, the more records share a sync.
//
// Besides done and failed, an attempt can answer with [Wait], which frees its
// slot until a [Decision] arrives, or [Rewind], which reopens ancestors with
// feedback. It can also have ancestors run again in place: see [Result.Recheck].
//
// A node with `on` also runs after a failure, while the run halts, and first on a resume
// if it is still owed. A node may leave a service running: see [Result.Stay].
//
// A [Grower] may replace the graph with a larger one when certain nodes have finished.
// Attempts that are under way go on, with the graph that they began with.
package scheduler
