"""Token counts in the shapes that the vendors' APIs and the common SDKs give them."""

import re

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from flipwatch.agents.claude_code.usage import ApiUsage
from flipwatch.model.usage import Count, Usage

_NOT_COUNTS: dict[str, type] = {
    "type": str,
    "model": str,
    "speed": str,
    "service_tier": str,
    "iterations": list,
}
"""A program may use these names for figures of its own, which must not cost it the line."""
_CAPITAL = re.compile(r"(?<=[a-z])[A-Z]")


class _Details(Struct, gc=False):
    cached_tokens: Count | None = 0
    cache_write_tokens: Count | None = 0
    reasoning_tokens: Count | None = 0
    cache_read_tokens: Count | None = 0  # Vercel's AI SDK
    # LangChain
    cache_read: Count | None = 0
    cache_creation: Count | None = 0


_NO_DETAILS = _Details()


class VendorUsage(ApiUsage, gc=False):
    """Only Anthropic's and Bedrock's input leaves out the cache."""

    # OpenAI, and those that follow it
    prompt_tokens: Count | None = 0
    completion_tokens: Count | None = 0
    total_tokens: Count | None = 0
    reasoning_tokens: Count | None = 0
    cached_tokens: Count | None = 0
    cached_input_tokens: Count | None = 0
    prompt_cache_hit_tokens: Count | None = 0
    prompt_cache_miss_tokens: Count | None = 0
    prompt_tokens_details: _Details | None = None
    completion_tokens_details: _Details | None = None
    input_tokens_details: _Details | None = None
    output_tokens_details: _Details | None = None
    input_token_details: _Details | None = None
    cost: object = None
    # Bedrock
    cache_write_input_tokens: Count | None = 0
    # Gemini
    prompt_token_count: Count | None = 0
    cached_content_token_count: Count | None = 0
    tool_use_prompt_token_count: Count | None = 0
    candidates_token_count: Count | None = 0
    thoughts_token_count: Count | None = 0

    def classes(self) -> Usage:
        own = super().classes()
        details = self.prompt_tokens_details or self.input_tokens_details or self.input_token_details
        cache = details or _NO_DETAILS
        reads = [self.prompt_cache_hit_tokens, self.cached_tokens, self.cached_input_tokens]
        reads += [
            self.cached_content_token_count,
            cache.cached_tokens,
            cache.cache_read_tokens,
            cache.cache_read,
        ]
        read = own.cache_read or max(count or 0 for count in reads)
        write = (
            own.cache_write
            or self.cache_write_input_tokens
            or cache.cache_write_tokens
            or cache.cache_creation
            or 0
        )
        fresh = self.prompt_tokens or self.prompt_token_count or own.input
        if self.prompt_tokens or details or (any(reads) and not own.cache_read):
            fresh = self.prompt_cache_miss_tokens or max(0, fresh - read - write)
        fresh += self.tool_use_prompt_token_count or 0
        output = self._output(fresh + read + write)
        return replace(own, input=fresh, cache_read=read, cache_write=write, output=output)

    def _output(self, prompt: int) -> int:
        """Some vendors leave reasoning out of the output. Their total then shows it."""
        output = self.completion_tokens or self.output_tokens or self.candidates_token_count or 0
        details = self.completion_tokens_details or self.output_tokens_details or _NO_DETAILS
        reasoning = details.reasoning_tokens or self.reasoning_tokens or 0
        output += self.thoughts_token_count or (reasoning if reasoning > output else 0)
        return max(output, (self.total_tokens or 0) - prompt) if prompt else output


def usage_in(fields: dict[str, object]) -> VendorUsage:
    """Names may be in camel case, and counts written as 1000.0 or "1000". A bad one is a ValueError."""
    usable = {
        name: value for name, value in fields.items() if isinstance(value, _NOT_COUNTS.get(name, object))
    }
    return msgspec.convert(_in_snake_case(usable), VendorUsage, strict=False)


def _in_snake_case(value: object) -> object:
    if isinstance(value, dict):
        return {_CAPITAL.sub(r"_\g<0>", name).lower(): _in_snake_case(inner) for name, inner in value.items()}
    return value
