-- Applies deletions, adds the events that are new, and records their Kafka offsets, in one atomic step.
-- KEYS: see `Feed`. ARGV: the request as JSON; then the id, type, predicate, marks and JSON of each event.
-- Returns how many events were added, how many removed, and whether more are due to be trimmed;
-- or nil if the stored offsets are not the expected ones.
-- A full Redis refuses only a script's first write, so each part starts with a write that needs memory.
local stream, seen, offsets, predicates, holders, trimmed, requested, matched, noticed = unpack(KEYS)
local request = cjson.decode(ARGV[1])
local MOST_TRIMMED = 2000

for field, offset in pairs(request.expected) do
  if (redis.call('HGET', offsets, field) or '') ~= offset then return nil end
end

local clock = redis.call('TIME')
local now = clock[1] + clock[2] / 1e6
local oldest = now - request.dedupe_seconds
local added, removed = 0, 0

-- A set of marks is a hash of 65,536 strings, at 14 bytes a mark. Each string loses its oldest marks first.
local in_use = {}
for _, set in ipairs({trimmed, requested, matched, noticed}) do in_use[set] = redis.call('EXISTS', set) == 1 end

local function holds(set, mark)
  local bucket = in_use[set] and redis.call('HGET', set, mark:sub(1, 4))
  return bucket and bucket:find(mark:sub(5, 18), 1, true)
end

local function remember(set, mark, most)
  local bucket, rest = redis.call('HGET', set, mark:sub(1, 4)) or '', mark:sub(5, 18)
  if not bucket:find(rest, 1, true) then
    redis.call('HSET', set, mark:sub(1, 4), (bucket .. rest):sub(-14 * math.max(math.ceil(most / 65536), 8)))
    in_use[set] = true
  end
end

local function is_new(id)
  local arrived = redis.call('ZSCORE', seen, id)
  return not arrived or tonumber(arrived) < oldest
end

local function fields_of(entry)
  local fields = {}
  for i = 1, #entry[2], 2 do fields[entry[2][i]] = entry[2][i + 1] end
  return fields
end

-- `holders` lists the entries that bear each mark, as the mark's start followed by the entry's id.
local function unlist(entry_id, marks)
  for mark in marks:gmatch('%x+') do redis.call('ZREM', holders, mark:sub(1, 18) .. entry_id) end
end

-- Removes the events that bear the mark, then the reposts of those. Returns their ids, in quotes.
local function erase(first_mark)
  local ids, queue = {}, {first_mark}
  while #queue > 0 do
    local mark = table.remove(queue)
    local start = mark:sub(1, 18)
    for _, holder in ipairs(redis.call('ZRANGEBYLEX', holders, '[' .. start, '(' .. start .. '~')) do
      local entry = redis.call('XRANGE', stream, holder:sub(19), holder:sub(19))[1]
      remember(matched, mark, request.deletion_ids)
      redis.call('ZREM', holders, holder)
      if entry then
        local fields = fields_of(entry)
        redis.call('XDEL', stream, entry[1])
        redis.call('XDEL', stream .. ':' .. fields.predicate, entry[1])
        unlist(entry[1], fields.marks)
        remember(matched, fields.marks:sub(1, 32), request.deletion_ids)
        table.insert(queue, fields.marks:sub(1, 32))
        table.insert(ids, '"' .. fields.id .. '"')
      end
    end
  end
  removed = removed + #ids
  return ids
end

-- Subscribers hear only of deletions that can concern them, since most notices are for eventless posts.
local function apply(mark, record, is_request)
  local ids = erase(mark)
  if #ids > 0 or ((is_request or holds(trimmed, mark)) and is_new('delete:' .. mark)) then
    record = record:sub(1, -3) .. table.concat(ids, ',') .. ']}'
    local entry_id = redis.call('XADD', stream, '*', 'deletion', record)
    for _, predicate in ipairs(redis.call('SMEMBERS', predicates)) do
      redis.call('XADD', stream .. ':' .. predicate, entry_id, 'deletion', record)
    end
    redis.call('PUBLISH', request.channel, record)
    redis.call('ZADD', seen, now, 'delete:' .. mark)
  end
end

local function is_forgotten(marks)
  for mark in marks:gmatch('%x+') do
    if holds(requested, mark) or holds(matched, mark) or holds(noticed, mark) then
      local identity = marks:sub(1, 32)
      remember(matched, mark, request.deletion_ids)
      remember(matched, identity, request.deletion_ids)
      apply(identity, (request.blank:gsub('MARK', identity)), false)  -- its reposts may have come first
      return true
    end
  end
  return false
end

for _, deletion in ipairs(request.deletions) do
  remember(deletion.requested and requested or noticed, deletion.mark, request.deletion_ids)
  apply(deletion.mark, deletion.record, deletion.requested)
end

for i = 2, #ARGV, 5 do
  local id, event_type, predicate, marks, event = unpack(ARGV, i, i + 4)
  if is_new(id) and not is_forgotten(marks) then
    local topic = stream .. ':' .. predicate
    local fields = {'type', event_type, 'event', event, 'id', id, 'predicate', predicate, 'marks', marks}
    local entry_id = redis.call('XADD', stream, '*', unpack(fields))
    redis.call('XADD', topic, entry_id, unpack(fields))
    for mark in marks:gmatch('%x+') do redis.call('ZADD', holders, 0, mark:sub(1, 18) .. entry_id) end
    redis.call('PUBLISH', topic, event)
    redis.call('SADD', predicates, predicate)
    redis.call('ZADD', seen, now, id)
    added = added + 1
  end
end

for field, offset in pairs(request.offsets) do
  redis.call('HSET', offsets, field, offset)
end

-- Ids and entries leave a few at a time, so that no call holds Redis up.
local expired = redis.call('ZCOUNT', seen, '-inf', oldest)
local surplus = math.min(math.max(expired, redis.call('ZCARD', seen) - request.dedupe_ids), 10000)
if surplus > 0 then redis.call('ZREMRANGEBYRANK', seen, 0, surplus - 1) end

local leaving, most = {}, math.max(MOST_TRIMMED, added)
if request.keep_seconds ~= cjson.null then
  local cutoff = string.format('%.0f', math.max(now - request.keep_seconds, 0) * 1000)
  leaving = redis.call('XRANGE', stream, '-', cutoff, 'COUNT', most)
end
surplus = math.min(redis.call('XLEN', stream) - request.stream_length, most)
if surplus > #leaving then leaving = redis.call('XRANGE', stream, '-', '+', 'COUNT', surplus) end
if #leaving > 0 then
  -- By id, not by length: replayed from a damaged log, a length could trim a stream that is short.
  local milliseconds, sequence = leaving[#leaving][1]:match('(%d+)-(%d+)')
  local first_kept = milliseconds .. '-' .. (sequence + 1)
  redis.call('XTRIM', stream, 'MINID', first_kept)
  for _, predicate in ipairs(redis.call('SMEMBERS', predicates)) do
    redis.call('XTRIM', stream .. ':' .. predicate, 'MINID', first_kept)
  end
  for _, entry in ipairs(leaving) do
    local marks = fields_of(entry).marks or ''
    unlist(entry[1], marks)
    -- A subscriber may still have the event, and so should hear of its deletion.
    for mark in marks:gmatch('%x+') do remember(trimmed, mark, request.deletion_ids) end
  end
end
return {added, removed, #leaving == most and 1 or 0}
