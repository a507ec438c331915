// Package jsonl reads files of JSON records quickly, in bounded memory, and
// whatever has happened to them.
//
// Start with [NewReader], call [Reader.Next] until it returns false,
// and take each record apart with the methods of [Value]. [Parse] does the same
// for one document in memory.
//
// Nine tenths of an agent's history is tool output that nobody wants, which is
// why this is not a use of the JSON library: one pass checks a record's grammar
// and notes where its values lie, jumping over each string to its closing
// quote, and only the strings that are asked for get decoded. The inside of a
// string is the one thing left unchecked, so that raw line breaks, invalid
// UTF-8 and lone surrogates cost nothing. A torn record, or two glued together,
// always breaks the grammar and is never taken for a whole one.
package jsonl
