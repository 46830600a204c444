-- Stores each value, unless its key has already had one from a later record. An empty value erases.
-- KEYS: for each entry, its key, and the key that remembers the latest record's position.
-- ARGV: the seconds for which a value and an erasure are kept, then each entry's value and position.
-- Returns how many values a full Redis refused, and its words.

-- A position is "timestamp partition offset". Within a partition the offset decides, unless a lower one has a later
-- timestamp, as it has once the topic is made again.
local function is_earlier(position, other)
  local time, partition, offset = position:match('(%S+) (%S+) (%S+)')
  local other_time, other_partition, other_offset = other:match('(%S+) (%S+) (%S+)')
  if partition == other_partition then
    return tonumber(offset) < tonumber(other_offset) and tonumber(time) <= tonumber(other_time)
  end
  return tonumber(time) < tonumber(other_time)
end

local refused, cause, erased = 0, '', {}
for n = 1, #KEYS / 2 do
  local key, position_key, value, position = KEYS[2 * n - 1], KEYS[2 * n], ARGV[2 * n + 1], ARGV[2 * n + 2]
  local latest = redis.call('GET', position_key)
  if not (latest and is_earlier(position, latest)) then
    local reply = redis.pcall('SET', position_key, position, 'EX', value == '' and ARGV[2] or ARGV[1])
    if value == '' then
      erased[key] = true
    elseif reply.err then
      refused, cause = refused + 1, reply.err
      erased[key] = redis.call('GET', key) ~= value or nil -- No value is better than an outdated one.
    else
      redis.call('SET', key, value, 'EX', ARGV[1])
      erased[key] = nil
    end
  end
end
-- Last, because Redis lets a script that has changed anything go on past its memory limit.
for key in pairs(erased) do
  redis.call('DEL', key)
end
return { refused, cause }
