// Package evidence stores what happened so that it can be checked later:
// hash-chained logs, blobs named by their content, and files that are replaced
// atomically. It knows records, not graphs.
//
// A log holds one JSON object a line:
//
//	{"hash":"…","prev":"…","v":1,"chain":"…","seq":7,"time":"…","type":"…",…}
//
// hash is the SHA-256 of the line from "prev" to the closing brace, and prev is
// the hash of the record before it in the same chain, so each line checks
// itself and vouches for all that came before. A [Log] has one writer and one
// chain. A [Trail] is shared by many processes, each with a chain of its own.
package evidence
