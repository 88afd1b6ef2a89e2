-- Adds events that are new, and records the Kafka offsets that they came from, in one atomic step.
-- KEYS: the stream, the ids seen, the offsets, and the set of predicates that have a stream.
-- ARGV: the limits and offsets as JSON; then the id, type, predicate and JSON of each event.
-- Returns how many events were new, or -1 if the stored offsets are not the expected ones.
local stream, seen, offsets, predicates = unpack(KEYS)
local request = cjson.decode(ARGV[1])

for field, offset in pairs(request.expected) do
  if (redis.call('HGET', offsets, field) or '') ~= offset then return -1 end
end

local clock = redis.call('TIME')
local now = clock[1] + clock[2] / 1e6
local oldest = now - request.dedupe_seconds
local added = 0
for i = 2, #ARGV, 4 do
  local id, event_type, predicate, event = unpack(ARGV, i, i + 3)
  local arrived = redis.call('ZSCORE', seen, id)
  if not arrived or tonumber(arrived) < oldest then
    local topic = stream .. ':' .. predicate
    -- A full Redis refuses only a script's first write, so that write must be one that needs memory.
    redis.call('XADD', stream, '*', 'type', event_type, 'event', event)
    redis.call('XADD', topic, '*', 'type', event_type, 'event', event)
    redis.call('PUBLISH', topic, event)
    redis.call('SADD', predicates, predicate)
    redis.call('ZADD', seen, now, id)
    added = added + 1
  end
end

for field, offset in pairs(request.offsets) do
  redis.call('HSET', offsets, field, offset)
end

-- Ids leave a few at a time, so that no call holds Redis up.
local expired = redis.call('ZCOUNT', seen, '-inf', oldest)
local surplus = math.min(math.max(expired, redis.call('ZCARD', seen) - request.dedupe_ids), 10000)
if surplus > 0 then redis.call('ZREMRANGEBYRANK', seen, 0, surplus - 1) end

if added > 0 then
  -- Not with each XADD: Redis would log the exact length, and a damaged log could then trim a short stream.
  redis.call('XTRIM', stream, 'MAXLEN', '~', request.stream_length)
  -- Each predicate's stream reaches back as far as the main one, so together they are about its size.
  local first = redis.call('XRANGE', stream, '-', '+', 'COUNT', 1)[1]
  local since = string.match(first[1], '^%d+') - 1
  for _, predicate in ipairs(redis.call('SMEMBERS', predicates)) do
    redis.call('XTRIM', stream .. ':' .. predicate, 'MINID', '~', string.format('%.0f', since))
  end
end
return added
